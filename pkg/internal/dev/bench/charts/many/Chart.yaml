apiVersion: v2
name: many
version: 1.0.0
