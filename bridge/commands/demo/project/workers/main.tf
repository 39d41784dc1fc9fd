data "external" "params" {
  program = ["parambridge", "external"]
  query   = { env = "prod", root = "workers" }
}

output "db_host" {
  value = data.external.params.result["DbHost"]
}
