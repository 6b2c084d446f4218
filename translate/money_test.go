package translate_test

import (
	"testing"

	"toolgate/translate"
)

func TestUSD(t *testing.T) {
	for _, c := range []struct{ typed, json, shown string }{
		{"0", "0", "$0.00"},
		{" $25 ", "25", "$25.00"},
		{"010.10", "10.1", "$10.10"},
		{"1.001", "1.001", "$1.01"},
		{"0.9999", "0.9999", "$1.00"},
		{"0.0012341", "0.0012341", "$0.00124"},
		{"1e-9", "0.000000001", "$0.000000001"},
		{"9223372036.854775807", "9223372036.854775807", "$9223372036.854775807"},
	} {
		if u, err := translate.ParseUSD(c.typed); err != nil || string(u.JSON()) != c.json || u.String() != c.shown {
			t.Errorf("%q: got %s, %s, %v", c.typed, u.JSON(), u, err)
		}
	}
	for _, typed := range []string{"", "-1", "1,5", "1/3", "NaN", "Inf", "1e-10", "1e10", "1e999999999"} {
		if u, err := translate.ParseUSD(typed); err == nil {
			t.Errorf("%q was read as %s", typed, u)
		}
	}
}
