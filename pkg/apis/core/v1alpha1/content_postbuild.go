package v1alpha1

// PostBuild replaces variables such as ${region} or ${replicas:=2} in the objects that Kustomize has built, with Flux's syntax.
// If it defines no variables, nothing is replaced. An object with the label or annotation
// "kustomize.toolkit.fluxcd.io/substitute: disabled" is left unchanged.
type PostBuild struct {
	// Substitute maps the names of variables to their values. It takes precedence over substituteFrom. A name consists of
	// letters, digits and underscores, and does not start with a digit.
	// +optional
	Substitute map[string]string `json:"substitute,omitempty" protobuf:"bytes,1,rep,name=substitute"`
	// SubstituteFrom lists ConfigMaps and Secrets in which each key is a variable. Later entries take precedence. When their data
	// changes, convoy renders the Release again.
	// +optional
	// +listType=atomic
	SubstituteFrom []VariablesReference `json:"substituteFrom,omitempty" protobuf:"bytes,2,rep,name=substituteFrom"`
}

// VariablesKind is the kind of object that contains variables.
// +enum
type VariablesKind string

const (
	// VariablesFromConfigMap reads variables from a ConfigMap.
	VariablesFromConfigMap VariablesKind = "ConfigMap"
	// VariablesFromSecret reads variables from a Secret. To use it, you need permission to get the Secret.
	VariablesFromSecret VariablesKind = "Secret"
)

// VariablesReference refers to a ConfigMap or a Secret in the Release's namespace, in which each key is a variable.
type VariablesReference struct {
	// Kind is the kind of the object.
	Kind VariablesKind `json:"kind" protobuf:"bytes,1,opt,name=kind,casttype=VariablesKind"`
	// Name is the name of the object.
	Name string `json:"name" protobuf:"bytes,2,opt,name=name"`
	// Optional allows the object to be missing. The default is false, so the Release waits for a missing object.
	// +optional
	Optional bool `json:"optional,omitempty" protobuf:"varint,3,opt,name=optional"`
}
