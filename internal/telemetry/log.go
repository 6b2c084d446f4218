package telemetry

import (
	"io"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/mattn/go-isatty"
	"github.com/rs/zerolog"
)

// Telemetry is where the process reports.
type Telemetry struct {
	Log   zerolog.Logger
	level threshold
}

// threshold is a log level that can change while loggers use it.
type threshold struct{ atomic.Int32 }

func (t *threshold) Sample(level zerolog.Level) bool { return int32(level) >= t.Load() }

// New returns telemetry that logs to out: as JSON, or readably if out is a terminal.
func New(out io.Writer) *Telemetry {
	if file, ok := out.(*os.File); ok && isatty.IsTerminal(file.Fd()) {
		out = zerolog.ConsoleWriter{Out: out, TimeFormat: time.TimeOnly}
	}
	t := new(Telemetry)
	t.Log = zerolog.New(out).Sample(&t.level).With().Timestamp().Logger()
	return t
}

// SetLevel sets the least level that is logged, by zerolog's name for it.
func (t *Telemetry) SetLevel(name string) {
	if level, err := zerolog.ParseLevel(name); err == nil {
		t.level.Store(int32(level))
	}
}

// Report records a call that has ended.
func (t *Telemetry) Report(c *Call) {
	level := zerolog.InfoLevel
	if c.Status >= http.StatusInternalServerError {
		level = zerolog.WarnLevel
	}
	line := t.Log.WithLevel(level)
	if line == nil {
		return
	}
	given := func(key, value string) {
		if value != "" {
			line.Str(key, value)
		}
	}
	line.Str("execution_id", c.ExecutionID).Str("endpoint", c.Endpoint).Int("status", c.Status).Dur("duration_ms", c.Took)
	given("operation", c.Operation)
	given("key", c.Key)
	given("code", c.Code)
	given("reason", c.Reason)
	if n := len(c.Attempts); n > 0 {
		last, cost := &c.Attempts[n-1], 0.0
		for i := range c.Attempts {
			cost += c.Attempts[i].CostUSD
		}
		line.Str("model", last.Model).Bool("stream", c.Stream).Int("attempts", n).
			Int("input_tokens", last.InputTokens).Int("output_tokens", last.OutputTokens).Float64("cost_usd", cost)
	}
	if len(c.Warnings) > 0 {
		line.Strs("warnings", c.Warnings)
	}
	line.Msg("call")
}
