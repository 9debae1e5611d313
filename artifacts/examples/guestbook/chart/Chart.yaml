apiVersion: v2
name: guestbook
description: A web page and a toy database, both made of BusyBox
version: 0.1.0
