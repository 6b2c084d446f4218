package run

import "testing"

func TestOnlyLargeAnswersKeepALargeBuffer(t *testing.T) {
	const large = 8 << 20
	for length, kept := range map[int]int{large / 2: large, 100: 0} {
		f := &Forward{Answer: make([]byte, length, large)}
		if f.Release(); cap(f.Answer) != kept || len(f.Answer) != 0 {
			t.Errorf("after an answer of %d bytes, %d are kept and %d still in use", length, cap(f.Answer), len(f.Answer))
		}
	}
}
