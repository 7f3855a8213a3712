from sterling_coordinator.api import blueprint

routes = blueprint("pools", "Pools of posts")
