package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"strings"
	"time"
)

type file struct {
	path string
	mode int64
	data []byte
}

// tarball returns a .tar.gz of files and their folders, all owned by root.
func tarball(modified time.Time, files []file) ([]byte, error) {
	var out bytes.Buffer
	compressed := gzip.NewWriter(&out)
	w := tar.NewWriter(compressed)
	add := func(f file) error {
		header := &tar.Header{Name: f.path, Mode: f.mode, Size: int64(len(f.data)), ModTime: modified, Uname: "root", Gname: "root"}
		if err := w.WriteHeader(header); err != nil {
			return err
		}
		_, err := w.Write(f.data)
		return err
	}
	var err error
	made := make(map[string]bool)
	for _, f := range files {
		folder := ""
		for name := range strings.SplitAfterSeq(f.path, "/") {
			if folder += name; folder != f.path && !made[folder] {
				made[folder] = true
				err = errors.Join(err, add(file{path: folder, mode: 0o755})) // its last slash makes it a folder
			}
		}
		err = errors.Join(err, add(f))
	}
	err = errors.Join(err, w.Close(), compressed.Close())
	return out.Bytes(), err
}
