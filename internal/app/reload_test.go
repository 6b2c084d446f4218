package app

import (
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestAReloadReadsTheFileOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "toolgate.yaml")
	if err := os.WriteFile(path, []byte("providers: {openai: {api_key: k}}\nlog_level: ${LEVEL:-warn}"), 0o600); err != nil {
		t.Fatal(err)
	}
	readings := 0
	a, err := Start(t.Context(), Source{Path: path, Store: "memory", Env: func(name string) (string, bool) {
		if name == "LEVEL" {
			readings++
		}
		return "", false
	}}, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = a.Close() })
	readings = 0
	if err := a.Reload(); err != nil || readings != 1 {
		t.Errorf("the file was read %d times, with the error %v", readings, err)
	}
}
