apiVersion: v2
name: shop
description: A site that serves a greeting, and the title of its pull request.
version: 0.1.0
