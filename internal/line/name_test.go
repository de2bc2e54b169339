package line

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"
)

func TestLayoutVersion1(t *testing.T) {
	for name, want := range map[string]Contender{
		"_c_0b8f6e0e-7c1d-4c5e-9a53-2f1d7e6b4a10-lock-0000000007":  {Marker: Lock, number: 7},
		"_c_0b8f6e0e-7c1d-4c5e-9a53-2f1d7e6b4a10-latch-0000000012": {Marker: Latch, number: 12},
	} {
		want.Name = name
		if got, ok := parse(name); !ok || got != want {
			t.Errorf("got %+v, %t; want %+v", got, ok, want)
		}
	}
}

func TestParseReadsEveryNumberThatAServerWrites(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		marker, number := rapid.SampledFrom(markers).Draw(t, "marker"), rapid.Int32().Draw(t, "number")
		name := fmt.Sprintf("%s%s%010d", rapid.StringMatching(`[-_a-f0-9]{0,40}`).Draw(t, "prefix"), marker, number)
		if got, ok := parse(name); !ok || got != (Contender{Name: name, Marker: marker, number: number}) {
			t.Fatalf("%q gives %+v, %t", name, got, ok)
		}
	})
}
