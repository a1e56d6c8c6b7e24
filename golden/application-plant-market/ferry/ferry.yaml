version: 1
name: market
