//go:build unix

package supervisor

import (
	"bytes"
	"reflect"
	"testing"
)

func FuzzCodec(f *testing.F) {
	f.Add("00000003abc", -1)
	f.Add("0000001000000099\x00\xff", 7)
	f.Fuzz(func(t *testing.T, text string, number int) {
		sent := Plan{Path: text, Args: []string{text, ""}, Linger: true, Confinement: Confinement{
			Mounts: []Mount{{number, text, "/"}}, Rules: []Rule{{text, number}}, Filter: text,
		}}
		var stream bytes.Buffer
		var received Plan
		if Send(&stream, &sent) != nil || Receive(&stream, &received) != nil || !reflect.DeepEqual(sent, received) {
			t.Errorf("sent %+v, received %+v", sent, received)
		}
		new(Plan).fields(&codec{data: []byte(text), decoding: true}) // must not panic
	})
}
