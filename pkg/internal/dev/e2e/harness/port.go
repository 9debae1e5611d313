package harness

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"testing"
)

// FreePort reserves a loopback port for a program that the test starts, until the test ends. The port is below the ranges that
// sandboxes and outgoing connections use, because they could otherwise take the port while the program is not running.
func FreePort(t *testing.T) int {
	port, reservation := ReservePort()
	t.Cleanup(func() { reservation.Close() })
	return port
}

// ReservePort is like FreePort, but reserves the port until the result is closed.
func ReservePort() (int, io.Closer) {
	for {
		port := 10000 + rand.IntN(10000)
		address := fmt.Sprint("127.0.0.1:", port)
		// Listening on the UDP port with the same number prevents other tests from choosing this port.
		reservation, err := net.ListenPacket("udp", address)
		if err != nil {
			continue
		}
		if probe, err := net.Listen("tcp", address); err == nil && probe.Close() == nil {
			return port, reservation
		}
		reservation.Close()
	}
}
