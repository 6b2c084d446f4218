package upstream

import (
	"context"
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

// dialer returns the way to base, with TLS if it has that. One timeout covers all of it.
func dialer(base *url.URL) (fasthttp.DialFuncWithTimeout, error) {
	reach, err := tcpDialer(base)
	secure := newHandshaker(base.Hostname())
	return func(address string, timeout time.Duration) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		defer cancel()
		conn, err := reach(address, timeout)
		if err != nil {
			return nil, err
		}
		conn = &wire{Conn: socket.Wrap(conn)}
		if base.Scheme != "https" {
			return conn, nil
		}
		secured, err := secure.shake(ctx, conn, timeout/2)
		if err != nil {
			_ = conn.Close() // err says more
			return nil, err
		}
		return secured, nil
	}, err
}

// tcpDialer goes direct, or through the proxy that the environment names for
// base. As in net/http, loopback is never proxied.
func tcpDialer(base *url.URL) (fasthttp.DialFuncWithTimeout, error) {
	proxy, err := httpproxy.FromEnvironment().ProxyFunc()(base)
	if err != nil || proxy == nil {
		return func(address string, timeout time.Duration) (net.Conn, error) {
			return net.DialTimeout("tcp", address, timeout)
		}, err
	}
	through := func(timeout time.Duration) (fasthttp.DialFunc, error) {
		d := fasthttpproxy.Dialer{Config: httpproxy.Config{HTTPSProxy: proxy.String()}, Timeout: timeout, ConnectTimeout: timeout, DialDualStack: true}
		return d.GetDialFuncForTLS(false, true)
	}
	_, err = through(0)
	return func(address string, timeout time.Duration) (net.Conn, error) {
		dial, _ := through(timeout) // only the proxy's URL can be at fault, and it was tried above
		return dial(address)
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
	case socket.IsTimeout(err):
		return "could not be reached: connecting timed out"
	default:
		return "could not be reached"
	}
}
