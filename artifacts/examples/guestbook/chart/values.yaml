image: busybox:1.38.0
greeting: Welcome to the guestbook
databasePassword: only-an-example
