# A dataset with its whole access list: project viewers and editors are left out, and an apply removes what was added by hand.

terraform {
  required_providers {
    google = { source = "hashicorp/google" }
  }
}

variable "dataset" {
  description = "`access` maps READER, WRITER or OWNER to IAM members."
  type = object({
    project   = string
    id        = string
    location  = string
    protected = bool
    labels    = map(string)
    access    = map(list(string))
  })
}

variable "authorized_from" {
  description = "Datasets whose views may read this one."
  type        = list(string)
  default     = []
}

variable "table_expiration_ms" {
  description = "How long a new table lives."
  type        = number
  default     = null
}

resource "google_bigquery_dataset" "this" {
  project                     = var.dataset.project
  dataset_id                  = var.dataset.id
  location                    = var.dataset.location
  labels                      = var.dataset.labels
  default_table_expiration_ms = var.table_expiration_ms
  delete_contents_on_destroy  = !var.dataset.protected
  deletion_policy             = var.dataset.protected ? "PREVENT" : "DELETE"

  access {
    role          = "OWNER"
    special_group = "projectOwners"
  }

  dynamic "access" {
    for_each = flatten([
      for role, members in var.dataset.access : [
        for member in members : { role = role, is_group = startswith(member, "group:"), email = split(":", member)[1] }
      ]
    ])
    content {
      role           = access.value.role
      group_by_email = access.value.is_group ? access.value.email : null
      user_by_email  = access.value.is_group ? null : access.value.email
    }
  }

  dynamic "access" {
    for_each = var.authorized_from
    content {
      dataset {
        target_types = ["VIEWS"]
        dataset {
          project_id = var.dataset.project
          dataset_id = access.value
        }
      }
    }
  }
}

output "dataset" {
  description = "The resource."
  value       = google_bigquery_dataset.this
}
