variable "environment" {
  description = "An entry under environments in include/lakehouse.yaml."
  type        = string

  validation {
    condition     = can(local.settings.environments[var.environment].composer.name)
    error_message = "include/lakehouse.yaml needs environments.${var.environment}, with a project and composer.name."
  }
}

variable "composer_image" {
  description = "A Composer 3 image with the Airflow version that lakehouse is tested on."
  type        = string
  default     = "composer-3-airflow-3.3.1"
}

variable "retention_days" {
  description = "How long nobody can delete a file in a protected archive, and how long the landing bucket keeps an overwritten one."
  type        = object({ archive = optional(number, 365), landing = optional(number, 30) })
  default     = {}
}

variable "settings_file" {
  description = "A file to read in place of include/lakehouse.yaml."
  type        = string
  default     = null
}

variable "contracts_dir" {
  description = "A directory to read in place of include/contracts."
  type        = string
  default     = null
}
