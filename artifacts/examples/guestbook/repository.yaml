apiVersion: source.convoy.kumodo.io/v1alpha1
kind: GitRepository
metadata:
  name: guestbook
spec:
  # hack/demo.sh replaces the variable with the address of the sandbox's Git server.
  url: $GIT_URL/guestbook
  interval: 5s
  minSyncInterval: 5s
