package newrelease

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// Values are the Helm values of a new Release.
//
// Values often contain passwords, so they are stored as a file in a Secret. But Helm reads each number in a file as a float,
// which a template prints as 1e+06 and cannot compare with an integer. So an integer, as --set produces it, is set in the Release.
type Values struct {
	file     string
	integers []core.SetValue
}

// IsEmpty reports whether no value is set.
func (v Values) IsEmpty() bool { return v.file == "" && len(v.integers) == 0 }

// File is a values file, with the name to use in errors.
type File struct {
	Name string
	Data []byte
}

var (
	secretName  = regexp.MustCompile(`(?i)(password|passwd|secret|token|key|pin|pass)$`)
	nameEscaper = strings.NewReplacer(`\`, `\\`, ".", `\.`, ",", `\,`, "=", `\=`, "[", `\[`)
)

// ParseValues merges values in the order in which Helm does: the files, then --set, and then --set-string. Its errors do not
// quote a value.
func ParseValues(files []File, set, setString []string) (Values, error) {
	merged := map[string]any{}
	for _, file := range files {
		values, err := file.parse()
		if err != nil {
			return Values{}, err
		}
		merged = loader.MergeMaps(merged, values)
	}
	for i, argument := range slices.Concat(set, setString) {
		flag, parse := "--set", strvals.ParseInto
		if i >= len(set) {
			flag, parse = "--set-string", strvals.ParseIntoString
		}
		if parse(argument, merged) != nil {
			return Values{}, fmt.Errorf(`%s must have the form NAME=VALUE[,NAME=VALUE], and each parent in a NAME must be a map or a list; write a comma in a value as \,`, flag)
		}
	}
	var exposed []string
	values, err := splitValues(merged, func(name string, _ int64) bool {
		if secretName.MatchString(name) {
			exposed = append(exposed, name)
		}
		return true
	})
	if len(exposed) > 0 {
		return Values{}, fmt.Errorf("--set makes %s an integer, and everyone who can read the Release would see an integer; use --set-string instead", exposed[0])
	}
	return values, err
}

// line finds the position in an error of the YAML parser. The rest of such an error may quote the file.
var line = regexp.MustCompile(`\bline \d+`)

func (f File) parse() (map[string]any, error) {
	data, err := text.Decode(f.Name, f.Data)
	if err != nil {
		return nil, err
	}
	values, err := loader.LoadValues(strings.NewReader(text.Normalize(string(data))))
	if err != nil {
		return nil, errors.New(text.WithDetail(f.Name+" is not a valid YAML map of values", line.FindString(err.Error())))
	}
	if sops, _ := values["sops"].(map[string]any); sops["mac"] != nil {
		return nil, fmt.Errorf("%s is encrypted with SOPS, and the chart would get the ciphertext; pass the output of \"sops decrypt\" with --values=-", f.Name)
	}
	return values, nil
}

// integerComparison matches a comparison of a field with an integer, such as "gt .Values.replicas 1" or "lt 1 $web.replicas".
var integerComparison = regexp.MustCompile(`\b(?:eq|ne|lt|le|gt|ge)\s+(?:(?:\$\w*)?((?:\.\w+)+)\s+-?\d+|-?\d+\s+(?:\$\w*)?((?:\.\w+)+))[\s)|}]`)

// ValuesOfHelm returns the values that Helm has stored for a release, and modifies its argument. Helm does not store whether a
// number was an integer or a float. A number was an integer if a template compares it with one, which fails for a float, or if it is
// large and Helm has not rendered it as a float.
func ValuesOfHelm(values map[string]any, templates []string, rendered string) (Values, error) {
	var compared []string
	for _, template := range templates {
		for _, match := range integerComparison.FindAllStringSubmatch(template, -1) {
			compared = append(compared, match[1]+match[2])
		}
	}
	return splitValues(values, func(name string, value int64) bool {
		// Inside "with" or "range", a template has only the end of the name.
		isCompared := slices.ContainsFunc(compared, func(field string) bool { return strings.HasSuffix(".Values."+name, field) })
		asInteger, asFloat := strconv.FormatInt(value, 10), fmt.Sprint(float64(value))
		switch {
		case secretName.MatchString(name):
			return false
		case asFloat != asInteger:
			return !strings.Contains(rendered, asFloat)
		}
		return isCompared
	})
}

// splitValues moves each int64 that must stay an integer out of the values, and encodes the rest as a file.
func splitValues(values map[string]any, staysInteger func(name string, value int64) bool) (result Values, err error) {
	// extract reports whether nothing is left of the value.
	var extract func(name string, value any) bool
	extract = func(name string, value any) bool {
		switch value := value.(type) {
		case int64:
			if staysInteger(name, value) {
				result.integers = append(result.integers, core.SetValue{Name: name, Value: strconv.FormatInt(value, 10)})
				return true
			}
		case []any:
			// An item stays in the file, so that the other items keep their indexes.
			for i, item := range value {
				extract(fmt.Sprintf("%s[%d]", name, i), item)
			}
		case map[string]any:
			keys := slices.Sorted(maps.Keys(value))
			for _, key := range keys {
				// The syntax of --set cannot express an empty key.
				if key != "" && extract(strings.TrimPrefix(name+"."+nameEscaper.Replace(key), "."), value[key]) {
					delete(value, key)
				}
			}
			return len(keys) > 0 && len(value) == 0
		}
		return false
	}
	if extract("", values); len(values) == 0 {
		return result, nil
	}
	var file strings.Builder
	err = terminal.WriteObject(&file, values, terminal.FormatYAML)
	result.file = file.String()
	return result, err
}
