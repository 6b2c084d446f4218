//go:build !unix

package config

import "errors"

func replaceFile(string, []byte) error {
	return errors.New("this system cannot replace a file in one step")
}
