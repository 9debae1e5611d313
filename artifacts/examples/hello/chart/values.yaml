image: busybox:1.38.0
greeting: Hello
