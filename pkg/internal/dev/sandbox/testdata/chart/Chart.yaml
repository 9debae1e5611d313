apiVersion: v2
name: test
version: 0.1.0
