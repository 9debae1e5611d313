// Package pki issues the sandbox's certificates and writes its kubeconfigs.
package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"io/fs"
	"net"
	"os"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// Validity is how long a certificate is valid. All certificates except the CAs are issued again each time the sandbox starts.
const Validity = 10 * 365 * 24 * time.Hour

// KeyPair is a certificate and its private key, in PEM.
type KeyPair struct {
	Cert []byte
	Key  []byte
}

// Write stores the pair as base.crt and base.key.
func (p KeyPair) Write(base string) error {
	if err := os.WriteFile(base+".key", p.Key, 0o600); err != nil {
		return err
	}
	return os.WriteFile(base+".crt", p.Cert, 0o600)
}

// Authority is a certificate authority (CA).
type Authority struct {
	// Cert is the authority's own certificate, in PEM.
	Cert []byte

	signer tls.Certificate
}

// Subject is the identity in a certificate: a user with groups, a server with host names and IP addresses, or both.
type Subject struct {
	Name   string
	Groups []string
	Hosts  []string
}

// Administrator returns a user in the group system:masters, which has all permissions.
func Administrator(name string) Subject {
	return Subject{Name: name, Groups: []string{"system:masters"}}
}

// LoadAuthority reads a CA from base.crt and base.key. If base.crt does not exist, it creates a new CA first.
func LoadAuthority(base, name string) (*Authority, error) {
	if _, err := os.Stat(base + ".crt"); errors.Is(err, fs.ErrNotExist) {
		pair, err := sign(&x509.Certificate{
			Subject:               pkix.Name{CommonName: name},
			KeyUsage:              x509.KeyUsageCertSign,
			IsCA:                  true,
			BasicConstraintsValid: true,
		}, nil)
		if err != nil {
			return nil, err
		}
		if err := pair.Write(base); err != nil {
			return nil, err
		}
	}
	signer, err := tls.LoadX509KeyPair(base+".crt", base+".key")
	if err != nil {
		return nil, err
	}
	return &Authority{Cert: encodeCert(signer.Leaf.Raw), signer: signer}, nil
}

// Issue generates a private key, and issues a certificate for that key.
func (a *Authority) Issue(subject Subject) (KeyPair, error) {
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: subject.Name, Organization: subject.Groups},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth, x509.ExtKeyUsageServerAuth},
	}
	for _, host := range subject.Hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return sign(template, &a.signer)
}

// IssueFiles issues a certificate, and stores it as base.crt and base.key.
func (a *Authority) IssueFiles(base string, subject Subject) error {
	pair, err := a.Issue(subject)
	if err != nil {
		return err
	}
	return pair.Write(base)
}

// Listen listens for TLS on a free port of an IP address, with a certificate for that address.
func (a *Authority) Listen(ip string) (net.Listener, error) {
	pair, err := a.Issue(Subject{Name: ip, Hosts: []string{ip}})
	if err != nil {
		return nil, err
	}
	certificate, err := tls.X509KeyPair(pair.Cert, pair.Key)
	if err != nil {
		return nil, err
	}
	return tls.Listen("tcp", net.JoinHostPort(ip, "0"), &tls.Config{Certificates: []tls.Certificate{certificate}})
}

// sign generates a private key, and creates a certificate for that key. If signer is nil, the certificate is self-signed.
func sign(template *x509.Certificate, signer *tls.Certificate) (KeyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return KeyPair{}, err
	}
	if signer == nil {
		signer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore = time.Now().Add(-time.Hour)
	template.NotAfter = template.NotBefore.Add(Validity)
	der, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	if err != nil {
		return KeyPair{}, err
	}
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	return KeyPair{Cert: encodeCert(der), Key: keyPEM}, err
}

func encodeCert(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: der})
}
