package etcd

import (
	"maps"
	"slices"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"k8s.io/klog/v2"
)

// ignoredMessage is a harmless error that a new etcd member often logs. The member tries to record its storage version before its
// first commit, and succeeds a few seconds later.
const ignoredMessage = "failed to update storage version"

// verbosity maps each of etcd's log levels to the klog verbosity (-v) at which it is shown. Errors are always shown.
var verbosity = map[zapcore.Level]int{zapcore.WarnLevel: 2, zapcore.InfoLevel: 4, zapcore.DebugLevel: 8}

// NewLogger returns a logger for etcd's server or client that writes through klog, and so obeys the program's flags.
func NewLogger(name string, level zapcore.LevelEnabler) *zap.Logger {
	return zap.New(klogCore{LevelEnabler: level}).Named(name)
}

type klogCore struct {
	zapcore.LevelEnabler
	fields []zapcore.Field
}

func (c klogCore) With(fields []zapcore.Field) zapcore.Core {
	return klogCore{c.LevelEnabler, slices.Concat(c.fields, fields)}
}

func (c klogCore) Enabled(level zapcore.Level) bool {
	return c.LevelEnabler.Enabled(level) && klog.V(klog.Level(verbosity[level])).Enabled()
}

func (c klogCore) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if !c.Enabled(entry.Level) || entry.Message == ignoredMessage {
		return checked
	}
	return checked.AddCore(entry, c)
}

func (c klogCore) Write(entry zapcore.Entry, fields []zapcore.Field) error {
	encoder := zapcore.NewMapObjectEncoder()
	for _, field := range slices.Concat(c.fields, fields) {
		field.AddTo(encoder)
	}
	var pairs []any
	for _, key := range slices.Sorted(maps.Keys(encoder.Fields)) {
		pairs = append(pairs, key, encoder.Fields[key])
	}
	// Report etcd's code as the caller. It is three stack frames above this function.
	logger := klog.Background().WithName(entry.LoggerName).WithCallDepth(3)
	if entry.Level >= zapcore.ErrorLevel {
		logger.Error(nil, entry.Message, pairs...)
	} else {
		logger.V(verbosity[entry.Level]).Info(entry.Message, pairs...)
	}
	return nil
}

func (klogCore) Sync() error {
	klog.Flush()
	return nil
}
