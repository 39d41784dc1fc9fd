output "text" {
  description = "The readable text, with each MIME part under a heading. Sensitive if `user_data` is."
  value       = local.text
}

output "sha1" {
  description = "The SHA-1 of `text`, which a change of wrapping alone does not move."
  value       = local.sha1
}
