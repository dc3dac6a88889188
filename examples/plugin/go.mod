module github.com/dragonhead/dragon-head/examples/plugin

go 1.26.0
