package sandbox

import (
	"context"
	"net/netip"
	"net/url"
	"strings"
	"testing"
)

// These tests judge addresses as values. Nothing is dialled or looked up.

func TestPublicAddresses(t *testing.T) {
	for want, addresses := range map[bool]string{
		true: "93.184.215.14 1.1.1.1 2606:4700::1111 ::ffff:93.184.215.14 64:ff9b::5db8:d70e",
		false: "127.0.0.1 127.9.9.9 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254 100.64.0.1 224.0.0.1 255.255.255.255 " +
			":: ::1 fe80::1 fe80::1%eth0 fd00::1 ::ffff:127.0.0.1 ::127.0.0.1 64:ff9b::a00:1 2002:7f00:1:: 2001::1",
	} {
		for address := range strings.FieldsSeq(addresses) {
			if isPublicAddress(netip.MustParseAddr(address)) != want {
				t.Errorf("%s: public should be %t", address, want)
			}
		}
	}
}

func endpointAt(t *testing.T, address string) endpoint {
	t.Helper()
	parsed, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	return endpointOf(parsed)
}

func TestHostRules(t *testing.T) {
	for _, c := range []struct {
		rule, address string
		matches       bool
	}{
		{"localhost", "http://LOCALHOST:3000/", true},
		{"localhost:3000", "http://localhost:3001/", false},
		{"localhost:3000", "http://localhost:03000/", true},
		{" http://localhost:3000/ ", "http://localhost:3000/a", true},
		{"example.com:443", "https://example.com/", true},
		{"example.com:443", "http://example.com/", false},
		{"Example.com", "https://example.com./", true},
		{"example.com", "https://ｅxample。com/", true},
		{"example.com", "https://example.com.evil.test/", false},
		{"example.com", "https://example.com@evil.test/", false},
		{"*.example.com", "https://a.b_c.example.com/", true},
		{"*.example.com", "https://notexample.com/", false},
		{"*.bücher.example", "https://www.xn--bcher-kva.example/", true},
		{"::1", "http://[0:0::1]:80/", true},
		{"[::1]:8080", "http://[::1]:8080/", true},
		{"127.0.0.1", "http://[::ffff:127.0.0.1]/", true},
		{"*", "http://[::1]/", true},
	} {
		rules, err := parseHostRules("--allow-host", []string{c.rule})
		if err != nil || endpointAt(t, c.address).matchesAny(rules) != c.matches {
			t.Errorf("%q on %s: want %t (%v)", c.rule, c.address, c.matches, err)
		}
	}
	for _, rule := range []string{"", "host:http", "host:0", "host:70000", "10.0.0.0/8", "host/path", "[a", "a:b:c"} {
		if _, err := NewNetwork(nil, []string{rule}); err == nil || !strings.Contains(err.Error(), "--deny-host") {
			t.Errorf("%q: got %v", rule, err)
		}
	}
}

func TestHostsBehindAProxy(t *testing.T) {
	network, err := NewNetwork(nil, []string{"*.denied.example", "1.1.1.1"})
	if err != nil {
		t.Fatal(err)
	}
	lookUp := func(_ context.Context, _, host string) (addresses []netip.Addr, _ error) {
		answers := map[string]string{"public.example": "93.184.215.14", "mixed.example": "93.184.215.14 10.0.0.1", "alias.example": "1.1.1.1"}
		for address := range strings.FieldsSeq(answers[host]) {
			addresses = append(addresses, netip.MustParseAddr(address))
		}
		return addresses, nil
	}
	for host, flag := range map[string]string{
		"public.example": "", "unresolved.example": "", "93.184.215.14": "",
		"mixed.example": "--allow-host mixed.example:80", "10.0.0.1": "--allow-host", "[::1]": "--allow-host [::1]:80", "intranet": "--allow-host",
		"db.internal": "--allow-host", "a.localhost": "--allow-host", "2130706433": "--allow-host", "0x7f.1": "--allow-host", "127.1": "--allow-host",
		"www.denied.example": "--deny-host", "alias.example": "--deny-host",
	} {
		target := endpointAt(t, "http://"+host)
		err := network.checkHost(target)
		if err == nil {
			err = network.checkProxied(t.Context(), target, lookUp)
		}
		if flag == "" && err != nil || flag != "" && (err == nil || !strings.Contains(err.Error(), flag)) {
			t.Errorf("%s: got %v, want %q", host, err, flag)
		}
	}
}
