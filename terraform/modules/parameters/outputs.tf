output "values" {
  description = "Each key's value. A secret has none."
  value       = { for name, text in local.result : name => text if !strcontains(name, ".") && !startswith(name, "_") }
}

output "lists" {
  description = "The items of each key that is a list."
  value       = { for key, text in local.by_field.json : key => tolist([for item in jsondecode(text) : tostring(item)]) }
}

output "versions" {
  description = "Each key's version: a parameter's number, or a secret's version id."
  value       = local.by_field.version
}

output "refs" {
  description = "Each key's versioned CloudFormation reference."
  value       = local.by_field.ref
}

output "names" {
  description = "The name of each parameter and secret."
  value       = local.by_field.name
}

output "arns" {
  description = "The ARN of each parameter, secret and layer."
  value       = local.by_field.arn
}

output "user_data_base64" {
  description = "Each user_data key's bytes, as EC2 takes them."
  value       = local.by_field.base64
}
