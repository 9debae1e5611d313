package harness

import (
	"fmt"
	"math/rand/v2"
	"net"
	"testing"
)

// FreePort reserves a port on loopback, for the length of a test, for a program that the test starts.
// It lies below the ports of sandboxes and of outgoing connections, which could take it while that program is down.
func FreePort(t *testing.T) int {
	for {
		port := 10000 + rand.IntN(10000)
		address := fmt.Sprint("127.0.0.1:", port)
		// Holding the UDP port of the same number keeps other tests away.
		claim, err := net.ListenPacket("udp", address)
		if err != nil {
			continue
		}
		t.Cleanup(func() { claim.Close() })
		if probe, err := net.Listen("tcp", address); err == nil && probe.Close() == nil {
			return port
		}
	}
}
