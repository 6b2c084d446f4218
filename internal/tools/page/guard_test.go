package page

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	"toolgate/internal/tools/remote"
)

const publicIP = "93.184.216.34"

var errStubbed = errors.New("the stub dialer connects to nothing")

// A network stands in for the internet, around a Reader's own dialer and guard.
// Whatever the guard lets through is recorded and refused before any packet is
// sent; publicIP is then served by a loopback server.
type network struct {
	*Reader

	mu      sync.Mutex
	answers map[string][]string // each lookup takes the next, and the last stays
	passed  []string
}

func newNetwork(t *testing.T, site http.HandlerFunc) *network {
	server := httptest.NewServer(site)
	t.Cleanup(server.Close)
	limits := testLimits()
	limits.AllowPrivate = false
	n := &network{Reader: NewReader(limits), answers: map[string][]string{"site.example.": {publicIP}, "other.example.": {publicIP}}}

	guard := n.dialer.Control
	n.dialer.Control = func(network, address string, conn syscall.RawConn) error {
		if guard != nil {
			if err := guard(network, address, conn); err != nil {
				return err
			}
		}
		n.mu.Lock()
		defer n.mu.Unlock()
		n.passed = append(n.passed, address)
		return errStubbed
	}
	n.dialer.Resolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		client, server := net.Pipe()
		go n.answerDNS(server)
		return client, nil
	}}
	dial := n.transport.DialContext
	n.transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		_, err := dial(ctx, network, address)
		if errors.Is(err, errStubbed) && strings.Contains(err.Error(), publicIP) {
			return net.Dial("tcp", server.Listener.Addr().String())
		}
		return nil, err
	}
	return n
}

func (n *network) answerDNS(conn net.Conn) {
	defer conn.Close() //nolint:errcheck // a pipe
	var length uint16
	_ = binary.Read(conn, binary.BigEndian, &length)
	packet, _ := io.ReadAll(io.LimitReader(conn, int64(length)))
	var message dnsmessage.Message
	if message.Unpack(packet) != nil {
		return
	}
	question := message.Questions[0]
	message.Response, message.Authoritative = true, true

	n.mu.Lock()
	if answers := n.answers[question.Name.String()]; answers != nil {
		header := dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET}
		switch ip := netip.MustParseAddr(answers[0]); {
		case ip.Is4() && question.Type == dnsmessage.TypeA:
			message.Answers = []dnsmessage.Resource{{Header: header, Body: &dnsmessage.AResource{A: ip.As4()}}}
			n.answers[question.Name.String()] = answers[min(1, len(answers)-1):]
		case ip.Is6() && question.Type == dnsmessage.TypeAAAA:
			message.Answers = []dnsmessage.Resource{{Header: header, Body: &dnsmessage.AAAAResource{AAAA: ip.As16()}}}
		}
	}
	n.mu.Unlock()
	packet, _ = message.Pack()
	_, _ = conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(packet))), packet...))
}

func (n *network) resolve(name string, answers ...string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.answers[name+"."] = answers
}

// wantPassed checks that the guard let through only publicIP, so many times.
func (n *network) wantPassed(t *testing.T, times int) {
	t.Helper()
	n.mu.Lock()
	defer n.mu.Unlock()
	if !slices.Equal(n.passed, slices.Repeat([]string{publicIP + ":80"}, times)) {
		t.Errorf("the guard let through %v, want the public address %d times", n.passed, times)
	}
	n.passed = nil
}

func redirecting(w http.ResponseWriter, r *http.Request) {
	if to := r.URL.Query().Get("to"); to != "" {
		w.Header().Set("Location", to)
		w.WriteHeader(http.StatusFound)
	}
	_, _ = io.WriteString(w, "public text"+r.Referer())
}

func TestNonPublicAddressesAreRefused(t *testing.T) {
	n := newNetwork(t, redirecting)
	for _, ip := range []string{
		"0.0.0.0", "0.1.2.3", "10.0.0.1", "100.64.0.1", "100.100.100.200", "127.0.0.1", "127.255.0.9", "169.254.169.254",
		"172.16.0.1", "172.31.255.255", "192.0.0.192", "192.0.2.1", "192.88.99.1", "192.168.1.1", "198.18.0.1",
		"198.51.100.1", "203.0.113.1", "224.0.0.1", "240.0.0.1", "255.255.255.255",
		"::", "::1", "0:0:0:0:0:0:0:1", "::127.0.0.1", "::ffff:127.0.0.1", "::ffff:a9fe:a9fe", "64:ff9b::a00:1", "64:ff9b:1::1", "100::1",
		"2001::1", "2001:db8::1", "2002:7f00:1::", "fc00::1", "FD00:EC2::254", "fe80::1", "fec0::1", "ff02::1",
	} {
		t.Run(ip, func(t *testing.T) {
			n.resolve("inward.example", ip)
			for _, direct := range []string{"http://" + net.JoinHostPort(ip, "8080"), "https://site.example@" + net.JoinHostPort(ip, "443"), "http://inward.example/"} {
				_, err := read(t, n.Reader, direct)
				wantCode(t, err, remote.NotAllowed)
				n.wantPassed(t, 0)

				_, err = read(t, n.Reader, "http://site.example/?to="+direct)
				wantCode(t, err, remote.NotAllowed)
				n.wantPassed(t, 1)
			}
		})
	}
}

// Some resolvers read these as addresses and others find no such name.
func TestOddSpellingsReachNothing(t *testing.T) {
	n := newNetwork(t, redirecting)
	for _, host := range []string{"2130706433", "0x7f000001", "0x7f.0.0.1", "0177.0.0.1", "127.1", "127.0.0.1.", "①②⑦.0.0.1", "127。0。0。1", "localhost", "LOCALHOST.", "[fe80::1%25lo]"} {
		n.resolve(strings.ToLower(strings.TrimSuffix(host, ".")), "127.0.0.1")
		if _, err := read(t, n.Reader, "http://"+host+"/"); err == nil {
			t.Errorf("%s was read", host)
		}
		n.wantPassed(t, 0)
	}
}

func TestChangedDNSAnswerIsChecked(t *testing.T) {
	n := newNetwork(t, redirecting)
	n.resolve("site.example", publicIP, "10.0.0.1")
	if page, err := read(t, n.Reader, "http://site.example/"); err != nil || page.Text != "public text" {
		t.Fatalf("first read: %+v, %v", page, err)
	}
	_, err := read(t, n.Reader, "http://site.example/")
	wantCode(t, err, remote.NotAllowed)
	n.wantPassed(t, 1)

	n.resolve("site.example", publicIP, "10.0.0.1")
	_, err = read(t, n.Reader, "http://site.example/?to=/again")
	wantCode(t, err, remote.NotAllowed)
	n.wantPassed(t, 1)
}

func TestEveryHopIsAdmitted(t *testing.T) {
	n := newNetwork(t, redirecting)
	onlySite := func(host string) bool { return host == "site.example" }
	for _, to := range []string{"http://other.example/", "file:///page.txt", "ftp://site.example/"} {
		_, err := n.Read(t.Context(), mustParse(t, "http://site.example/?to="+to), onlySite, enough)
		wantCode(t, err, remote.NotAllowed)
		n.wantPassed(t, 1)
	}
	_, err := n.Read(t.Context(), mustParse(t, "http://other.example/"), onlySite, enough)
	wantCode(t, err, remote.NotAllowed)
	n.wantPassed(t, 0)

	if page, err := read(t, n.Reader, "http://site.example/?to=http://other.example/"); err != nil || page.Text != "public text" {
		t.Errorf("got %+v, %v; want the page, with no Referer", page, err)
	}
}
