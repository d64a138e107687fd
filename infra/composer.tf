locals {
  requirements = [
    for line in split("\n", file("${local.root}/requirements.txt")) : regex("^([\\w.-]+)(.*)$", lower(trimspace(split("#", line)[0])))
    if trimspace(split("#", line)[0]) != ""
  ]
}

resource "google_composer_environment" "this" {
  project    = local.project
  name       = local.composer.name
  region     = local.composer.region
  labels     = local.labels
  depends_on = [google_project_iam_member.grant]

  config {
    environment_size = "ENVIRONMENT_SIZE_${upper(local.composer.size)}"

    node_config {
      service_account = local.email.pipeline
    }

    software_config {
      image_version = var.composer_image
      pypi_packages = { for requirement in local.requirements : requirement[0] => requirement[1] }
    }
  }
}
