apiVersion: v2
name: hello
description: A web page that shows a greeting and the version of the chart
version: 1.0.0
