package fetch

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const acceptedEncodings = "gzip, br, zstd"

// decompress undoes a Content-Encoding. Any failure comes from Read.
func decompress(body io.Reader, encoding string) io.ReadCloser {
	var decoder io.ReadCloser
	var err error
	switch strings.ToLower(strings.TrimSpace(encoding)) {
	case "gzip", "x-gzip":
		decoder, err = gzip.NewReader(body)
	case "deflate": // never asked for, but some servers send it
		decoder, err = zlib.NewReader(body)
	case "br":
		decoder = io.NopCloser(brotli.NewReader(body))
	case "zstd":
		var stream *zstd.Decoder
		if stream, err = zstd.NewReader(body, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxBody)); err == nil {
			decoder = stream.IOReadCloser()
		}
	default: // browsers too pass over a name that they do not know
		decoder = io.NopCloser(body)
	}
	if err != nil {
		return io.NopCloser(failingReader{err})
	}
	return decoder
}

type failingReader struct{ err error }

func (r failingReader) Read([]byte) (int, error) { return 0, r.err }

// utf8Body returns the body in UTF-8. One that is valid UTF-8 stays so whatever
// it is labelled, except in the encodings that can pass for ASCII.
func (d *download) utf8Body() []byte {
	encoding, name, _ := charset.DetermineEncoding(d.body, d.contentType)
	if !strings.HasPrefix(name, "utf-16") && name != "iso-2022-jp" && utf8.Valid(d.body) {
		return bytes.TrimPrefix(d.body, []byte("\ufeff"))
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(encoding.NewDecoder()), d.body) // decoders replace what they cannot read
	return text
}
