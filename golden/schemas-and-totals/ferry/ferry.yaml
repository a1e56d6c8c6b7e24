version: 1
name: marina
