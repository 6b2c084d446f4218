package upstream

import (
	"context"
	"errors"
	"io"
	"net"
	"testing"
)

func TestAHandshakeWaitsForItsTurnOnlyAsLongAsItMay(t *testing.T) {
	h := newHandshaker("example.com")
	h.turns = make(chan struct{}, 1)
	first, silent := net.Pipe()
	ended := make(chan error)
	go func() {
		_, err := h.shake(t.Context(), first)
		ended <- err
	}()
	if _, err := silent.Read(make([]byte, 1)); err != nil { // the first has the turn
		t.Fatal(err)
	}

	late, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := h.shake(late, nil); !errors.Is(err, context.Canceled) { // to touch the connection would panic
		t.Errorf("the second got %v", err)
	}

	_ = silent.Close()
	if err := <-ended; !errors.Is(err, io.ErrClosedPipe) || len(h.turns) != 0 {
		t.Errorf("the first got %v, and left %d turns taken", err, len(h.turns))
	}
}
