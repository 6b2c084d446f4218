package translate

import "toolgate/translate/span"

// A Schema is a JSON Schema, as the caller wrote it.
type Schema struct {
	JSON span.Raw
}
