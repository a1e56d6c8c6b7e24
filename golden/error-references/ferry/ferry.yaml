version: 1
name: club
