package etcd

import (
	"os"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

func newLogger(level zapcore.LevelEnabler) *zap.Logger {
	encoder := zapcore.NewConsoleEncoder(zap.NewDevelopmentEncoderConfig())
	return zap.New(quietCore{zapcore.NewCore(encoder, zapcore.Lock(os.Stderr), level)}).Named("etcd")
}

// quietCore drops an error that a new member often logs: it tries to record its storage version before its
// first commit, and succeeds a few seconds later.
type quietCore struct {
	zapcore.Core
}

func (c quietCore) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if entry.Message == "failed to update storage version" {
		return checked
	}
	return c.Core.Check(entry, checked)
}
