package catalog

import (
	"math"
	"math/bits"

	"toolgate/translate"
)

const million = 1_000_000

// maxAmount is where a bill stops counting, low enough that thousands of bills add up in an int64.
const maxAmount = million * translate.Dollar

// A bill adds up amounts exactly, in 128 bits of millionths of a [translate.USD].
type bill struct{ high, low uint64 }

// tokens adds the product of counts, at a price per million.
func (b *bill) tokens(price translate.USD, counts ...int) {
	product := uint64(1)
	for _, count := range counts {
		high, low := bits.Mul64(product, uint64(max(count, 0)))
		if product = low; high != 0 {
			product = math.MaxUint64
		}
	}
	high, low := bits.Mul64(product, uint64(max(price, 0)))
	low, carry := bits.Add64(b.low, low, 0)
	b.high, b.low = min(b.high+high+carry, million/2), low // far past maxAmount, and safe to divide
}

// fees adds times·each items, at a price for one.
func (b *bill) fees(price translate.USD, times, each int) { b.tokens(price, times, each, million) }

// total rounds up, and is at most maxAmount.
func (b *bill) total() translate.USD {
	whole, rest := bits.Div64(b.high, b.low, million)
	if rest > 0 {
		whole++
	}
	return translate.USD(min(whole, uint64(maxAmount)))
}
