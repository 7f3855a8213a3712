from sterling_coordinator.api import blueprint

routes = blueprint("results", "Audits, reports and exports")
