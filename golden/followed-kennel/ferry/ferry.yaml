version: 1
name: kennel
