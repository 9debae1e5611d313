# Returns a password that ends in the host that it was asked for.
- name: cloud
  protocol: dockerCredentialHelper
  command: sh
  args: [-c, 'printf "{\"Username\": \"ann\", \"Secret\": \"$PREFIX-%s\"}" "$(cat)"']
  env: [{name: PREFIX, value: s3cr3t-marker}]
  namespaces: ["*"]
  hosts: [127.0.0.1]
- name: broken
  protocol: dockerCredentialHelper
  command: sh
  args: [-c, 'echo s3cr3t-marker; echo s3cr3t-marker >&2; exit 1']
  namespaces: ["*"]
  hosts: [127.0.0.1]
- {name: reserved, protocol: dockerCredentialHelper, command: "false", namespaces: [platform], hosts: [127.0.0.1]}
