package v1alpha1

// TestStatus describes the latest request to run the test hooks of a Release's chart. The run of each hook is in
// status.lifecycle.test. Tests never change the Release's conditions.
// +structType=atomic
type TestStatus struct {
	// Request is the request to releases/hookaction that started the tests.
	Request Request `json:"request" protobuf:"bytes,1,opt,name=request"`
	// State is Running, Succeeded or Failed. It is Succeeded only if the chart has test hooks, and each of them succeeded.
	State HookState `json:"state" protobuf:"bytes,2,opt,name=state,casttype=HookState"`
	// Message says why the tests failed, or why they cannot start.
	// +optional
	Message string `json:"message,omitempty" protobuf:"bytes,3,opt,name=message"`
}
