output "db_host" {
  description = "The database that the workers use."
  value       = module.params.values["DbHost"]
}

output "versions" {
  description = "The version of each value that this root runs on."
  value       = module.params.versions
}
