package tools

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"toolgate/internal/tools/comfy"
	"toolgate/translate"
)

// Settings is the builtin_tools block of the configuration. Start from [Defaults].
type Settings struct {
	// Enabled false turns every tool off, which makes the proxy a pure relay.
	Enabled bool `json:"enabled"`
	// MaxIterations is the most rounds in one turn.
	MaxIterations int `json:"max_iterations"`
	// MaxStalledIterations is the most rounds that only repeat earlier calls.
	MaxStalledIterations int      `json:"max_stalled_iterations"`
	Headroom             Headroom `json:"tool_headroom_per_iteration"`

	WebSearch    SearchSettings `json:"web_search"`
	WebRead      ReadSettings   `json:"web_read"`
	ImageBackend ImageSettings  `json:"image_backend"`
}

// SearchSettings configures web_search.
type SearchSettings struct {
	Enabled bool `json:"enabled"`
	// Backend is duckduckgo, searxng or brave.
	Backend string `json:"backend"`
	// BaseURL replaces the backend's public address. SearXNG has none, so it needs one.
	BaseURL string `json:"base_url"`
	// APIKey is Brave's subscription token.
	APIKey     string `json:"api_key"`
	MaxResults int    `json:"max_results"`
	// SafeSearch is strict, moderate or off.
	SafeSearch string        `json:"safe_search"`
	Timeout    time.Duration `json:"timeout"`
	Price      translate.USD `json:"price_usd"`
}

// ReadSettings configures web_fetch.
type ReadSettings struct {
	Enabled bool `json:"enabled"`
	// MaxBytes cuts what the model is given of a page.
	MaxBytes int `json:"max_bytes"`
	// MaxDownload refuses a page that is larger once it is decompressed.
	MaxDownload int `json:"max_download"`
	// MaxConcurrent makes further reads queue, which bounds memory.
	MaxConcurrent int           `json:"max_concurrent"`
	Timeout       time.Duration `json:"timeout"`
	Price         translate.USD `json:"price_usd"`
	// AllowPrivateTargets lifts the address guard, for local development.
	AllowPrivateTargets bool `json:"allow_private_targets"`
}

// ImageSettings configures the ComfyUI server behind the image tools.
type ImageSettings struct {
	// BaseURL is the server's address. Without one, the image tools are off.
	BaseURL string `json:"base_url"`
	// Checkpoint is the model file that the default workflows load.
	Checkpoint string `json:"checkpoint"`
	// GenerationWorkflow and EditWorkflow are the paths of files, in ComfyUI's
	// API format, that replace the default workflows.
	GenerationWorkflow string `json:"generation_workflow"`
	EditWorkflow       string `json:"edit_workflow"`
	// Timeout bounds one image, with its wait in the server's queue.
	Timeout time.Duration `json:"timeout"`
}

// Defaults returns the settings of a configuration that has no builtin_tools.
func Defaults() Settings {
	return Settings{
		Enabled:              true,
		MaxIterations:        8,
		MaxStalledIterations: 2,
		WebSearch: SearchSettings{
			Enabled: true, Backend: "duckduckgo", MaxResults: 5, SafeSearch: "moderate", Timeout: 10 * time.Second,
		},
		WebRead: ReadSettings{
			Enabled: true, MaxBytes: 64 << 10, MaxDownload: 4 << 20, MaxConcurrent: 4, Timeout: 15 * time.Second,
		},
		ImageBackend: ImageSettings{Checkpoint: "sd_xl_base_1.0.safetensors", Timeout: 5 * time.Minute},
	}
}

// Offers reports whether the proxy can run tools of the kind.
func (s *Settings) Offers(kind translate.ToolKind) bool {
	switch kind {
	case translate.WebSearch:
		return s.Enabled && s.WebSearch.Enabled
	case translate.WebFetch:
		return s.Enabled && s.WebRead.Enabled
	case translate.GetTime:
		return s.Enabled
	case translate.ImageGeneration, translate.ImageEdit:
		return s.Enabled && s.ImageBackend.BaseURL != ""
	default:
		return false
	}
}

// Fee returns the price of one use. An image's price belongs to the model, so it is 0 here.
func (s *Settings) Fee(kind translate.ToolKind) translate.USD {
	switch kind {
	case translate.WebSearch:
		return s.WebSearch.Price
	case translate.WebFetch:
		return s.WebRead.Price
	default:
		return 0
	}
}

// Headroom is how many tokens the tools' results may add to the input in one round.
type Headroom int

// AutoHeadroom follows the largest result that a call's tools can return.
const AutoHeadroom Headroom = 0

// UnmarshalText reads "auto" or a number of tokens.
func (h *Headroom) UnmarshalText(text []byte) error {
	if string(text) == "auto" {
		*h = AutoHeadroom
		return nil
	}
	tokens, err := strconv.Atoi(string(text))
	if err != nil || tokens < 1 {
		return errors.New("must be auto or a whole number of tokens from 1 up")
	}
	*h = Headroom(tokens)
	return nil
}

// UnmarshalJSON reads "auto" or a number of tokens.
func (h *Headroom) UnmarshalJSON(data []byte) error {
	return h.UnmarshalText([]byte(strings.Trim(string(data), `"`)))
}

// MarshalJSON writes "auto" or the number of tokens.
func (h Headroom) MarshalJSON() ([]byte, error) {
	if h == AutoHeadroom {
		return []byte(`"auto"`), nil
	}
	return strconv.AppendInt(nil, int64(h), 10), nil
}

// A SettingError is one fault in [Settings].
type SettingError struct {
	Key   string // below builtin_tools, such as web_read.max_bytes
	Cause string // completes a sentence that starts with the key
}

func (e SettingError) Error() string { return "builtin_tools." + e.Key + " " + e.Cause }

// Validate returns every fault in s. It reads the workflow files.
func (s *Settings) Validate() []SettingError {
	var f faults
	f.between("max_iterations", s.MaxIterations, 1, 1000)
	f.between("max_stalled_iterations", s.MaxStalledIterations, 1, 1000)
	f.unless(s.Headroom >= 0, "tool_headroom_per_iteration", "must be auto or a whole number of tokens from 1 up")

	search := &s.WebSearch
	f.oneOf("web_search.backend", search.Backend, "duckduckgo", "searxng", "brave")
	f.oneOf("web_search.safe_search", search.SafeSearch, "strict", "moderate", "off")
	f.address("web_search.base_url", search.BaseURL)
	f.between("web_search.max_results", search.MaxResults, 1, 20)
	f.duration("web_search.timeout", search.Timeout)
	if s.Offers(translate.WebSearch) {
		f.unless(search.Backend != "searxng" || search.BaseURL != "", "web_search.base_url", "is needed for searxng: give your instance's address")
		f.unless(search.Backend != "brave" || search.APIKey != "", "web_search.api_key", "is needed for brave: give your subscription token")
	}

	read := &s.WebRead
	f.between("web_read.max_bytes", read.MaxBytes, 1, 1<<30)
	f.between("web_read.max_download", read.MaxDownload, 1, 1<<30)
	f.unless(read.MaxBytes <= read.MaxDownload, "web_read.max_bytes", "is %d, above max_download (%d): lower it, or raise max_download", read.MaxBytes, read.MaxDownload)
	f.between("web_read.max_concurrent", read.MaxConcurrent, 1, 1024)
	f.duration("web_read.timeout", read.Timeout)

	f.address("image_backend.base_url", s.ImageBackend.BaseURL)
	f.duration("image_backend.timeout", s.ImageBackend.Timeout)
	_, err := comfy.LoadGeneration(s.ImageBackend.GenerationWorkflow)
	f.unless(err == nil, "image_backend.generation_workflow", "%v", err)
	_, err = comfy.LoadEdit(s.ImageBackend.EditWorkflow)
	f.unless(err == nil, "image_backend.edit_workflow", "%v", err)
	return f
}

type faults []SettingError

func (f *faults) unless(ok bool, key, cause string, args ...any) {
	if !ok {
		*f = append(*f, SettingError{Key: key, Cause: fmt.Sprintf(cause, args...)})
	}
}

func (f *faults) between(key string, value, least, most int) {
	f.unless(least <= value && value <= most, key, "is %d, but must be from %d to %d", value, least, most)
}

func (f *faults) oneOf(key, value string, known ...string) {
	f.unless(slices.Contains(known, value), key, "is %q, but must be one of %s", value, strings.Join(known, ", "))
}

func (f *faults) duration(key string, value time.Duration) {
	f.unless(value >= time.Millisecond, key, "must be a length of time with its unit, such as 10s")
}

// address does not quote the value, which may hold a password.
func (f *faults) address(key, value string) {
	u, err := url.Parse(value)
	ok := value == "" || err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != ""
	f.unless(ok, key, "must be an address that starts with http:// or https://")
}
