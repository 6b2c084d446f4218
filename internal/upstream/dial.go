package upstream

import (
	"crypto/tls"
	"errors"
	"net"
	"net/url"
	"syscall"
	"time"

	"github.com/valyala/fasthttp"
	"github.com/valyala/fasthttp/fasthttpproxy"
	"golang.org/x/net/http/httpproxy"

	"toolgate/internal/socket"
)

// dialer returns the way to base: direct, or through the proxy that the
// environment names for it. As in net/http, loopback is never proxied.
func dialer(base *url.URL, timeout time.Duration) (fasthttp.DialFunc, error) {
	direct := net.Dialer{Timeout: timeout}
	dial := func(address string) (net.Conn, error) { return direct.Dial("tcp", address) }

	proxy, err := httpproxy.FromEnvironment().ProxyFunc()(base)
	if err == nil && proxy != nil {
		through := fasthttpproxy.Dialer{Config: httpproxy.Config{HTTPSProxy: proxy.String()}, Timeout: timeout, ConnectTimeout: timeout, DialDualStack: true}
		dial, err = through.GetDialFuncForTLS(false, true)
	}
	return func(address string) (net.Conn, error) {
		conn, err := dial(address)
		if err != nil {
			return nil, err
		}
		return socket.Wrap(conn), nil
	}, err
}

// dialProblem says why a connection could not be made, without the address.
func dialProblem(err error) string {
	var unknownName *net.DNSError
	var badCertificate *tls.CertificateVerificationError
	switch {
	case errors.As(err, &unknownName):
		return "could not be reached: its name did not resolve"
	case errors.As(err, &badCertificate):
		return "could not be reached: its certificate is not trusted"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "could not be reached: the connection was refused"
	case isTimeout(err) || errors.Is(err, fasthttp.ErrTLSHandshakeTimeout):
		return "could not be reached: connecting timed out"
	default:
		return "could not be reached"
	}
}

func isTimeout(err error) bool {
	var timeout interface{ Timeout() bool }
	return errors.As(err, &timeout) && timeout.Timeout()
}
