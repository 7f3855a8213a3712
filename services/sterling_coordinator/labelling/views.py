from sterling_coordinator.api import blueprint

routes = blueprint("labelling", "Assignments and answers")
