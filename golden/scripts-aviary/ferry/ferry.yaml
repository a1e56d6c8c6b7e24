version: 1
name: aviary
