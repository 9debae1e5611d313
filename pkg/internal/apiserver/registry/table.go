package registry

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metatable "k8s.io/apimachinery/pkg/api/meta/table"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/rest"
)

// column is a table column that is specific to a kind. objectTable adds the Name and Age columns.
type column[T any] struct {
	name, description string
	// wide columns are shown with -o wide.
	wide bool
	cell func(*T) string
}

// table prints an object, or each object of a list, as any number of rows.
type table struct {
	columns []metav1.TableColumnDefinition
	rows    func(runtime.Object) [][]any
}

func (t table) ConvertToTable(_ context.Context, obj, options runtime.Object) (*metav1.Table, error) {
	result := &metav1.Table{Rows: []metav1.TableRow{}}
	if options, ok := options.(*metav1.TableOptions); !ok || options == nil || !options.NoHeaders {
		result.ColumnDefinitions = t.columns
	}
	addRows := func(item runtime.Object) error {
		for _, cells := range t.rows(item) {
			result.Rows = append(result.Rows, metav1.TableRow{Cells: cells, Object: runtime.RawExtension{Object: item}})
		}
		return nil
	}
	if list, ok := obj.(metav1.ListInterface); ok {
		result.ResourceVersion, result.Continue = list.GetResourceVersion(), list.GetContinue()
		result.RemainingItemCount = list.GetRemainingItemCount()
		return result, meta.EachListItem(obj, addRows)
	}
	if single, ok := obj.(metav1.Object); ok {
		result.ResourceVersion = single.GetResourceVersion()
		return result, addRows(obj)
	}
	return result, nil
}

// objectTable prints a row for each object.
func objectTable[T any, P object[T]](columns []column[T]) rest.TableConvertor {
	age := column[T]{name: "Age", description: "The time since the object was created.", cell: func(obj *T) string {
		return metatable.ConvertToHumanReadableDateType(P(obj).GetCreationTimestamp())
	}}
	var narrow, wide []column[T]
	for _, column := range columns {
		if column.wide {
			wide = append(wide, column)
		} else {
			narrow = append(narrow, column)
		}
	}
	columns = append(append(narrow, age), wide...)

	definitions := []metav1.TableColumnDefinition{{Name: "Name", Type: "string", Format: "name", Description: "The object's name."}}
	for _, column := range columns {
		definition := metav1.TableColumnDefinition{Name: column.name, Type: "string", Description: column.description}
		if column.wide {
			definition.Priority = 1
		}
		definitions = append(definitions, definition)
	}
	return table{definitions, func(obj runtime.Object) [][]any {
		cells := []any{obj.(P).GetName()}
		for _, column := range columns {
			cells = append(cells, column.cell(obj.(P)))
		}
		return [][]any{cells}
	}}
}

func conditionColumn[T any](conditionType string, conditions func(*T) []metav1.Condition) column[T] {
	return column[T]{name: conditionType, description: "The status of the " + conditionType + " condition.", cell: func(obj *T) string {
		if condition := meta.FindStatusCondition(conditions(obj), conditionType); condition != nil {
			return string(condition.Status)
		}
		return string(metav1.ConditionUnknown)
	}}
}

func messageColumn[T any](conditions func(*T) []metav1.Condition) column[T] {
	return column[T]{name: "Message", description: "The message of the Ready condition.", wide: true, cell: func(obj *T) string {
		if condition := meta.FindStatusCondition(conditions(obj), "Ready"); condition != nil {
			return condition.Message
		}
		return ""
	}}
}
