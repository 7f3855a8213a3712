from sterling_coordinator.api import blueprint

routes = blueprint("campaigns", "Labelling campaigns")
