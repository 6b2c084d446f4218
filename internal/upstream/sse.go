package upstream

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"toolgate/translate"
)

// NextEvent returns the data of the next server-sent event, or nil at the end of the body.
func (r *Response) NextEvent() ([]byte, *translate.Error) {
	if !r.streaming {
		if r.lines == nil {
			r.lines = bufio.NewReaderSize(nil, eventBytes)
		}
		r.lines.Reset(r.body)
		r.streaming = true
	}
	r.narrow()
	var err error
	r.data, err = readEvent(r.lines, r.data[:0])
	if r.streamed += len(r.data); r.streamed > mostStreamBytes {
		err = errTooLarge
	}
	r.complete = errors.Is(err, io.EOF)
	switch {
	case err != nil && !r.complete:
		return nil, r.failure(err)
	case len(r.data) == 0:
		return nil, nil
	default:
		return r.data, nil
	}
}

// readEvent appends the data of the next event that has any to data, which is
// empty. An event's name is of no use: every provider repeats it in the data.
//
// It is lenient in two ways. A last event needs no blank line after it, and a
// line that is no field counts as data, because Gemini sends errors as bare JSON.
func readEvent(lines *bufio.Reader, data []byte) ([]byte, error) {
	for {
		start := len(data)
		piece, err := []byte(nil), bufio.ErrBufferFull
		for err == bufio.ErrBufferFull { //nolint:errorlint // ReadSlice returns it bare
			if piece, err = lines.ReadSlice('\n'); len(data)+len(piece) > mostBytes {
				return data, errTooLarge
			}
			data = append(data, piece...)
		}
		line := bytes.TrimRight(data[start:], "\r\n")
		value, isData := fieldValue(line)
		if data = append(data[:start], value...); isData && len(data) > 0 {
			data = append(data, '\n')
		}
		if err != nil || len(line) == 0 && len(data) > 0 {
			return bytes.TrimRight(data, "\n"), err
		}
	}
}

func fieldValue(line []byte) (value []byte, isData bool) {
	name, value, _ := bytes.Cut(bytes.TrimPrefix(line, []byte("\uFEFF")), []byte(":"))
	switch string(name) {
	case "data":
		return bytes.TrimPrefix(value, []byte(" ")), true
	case "", "event", "id", "retry":
		return nil, false
	default:
		return line, true
	}
}
