mock_provider "google" {
  source = "./tests/mocks"
}

variables {
  settings_file = "tests/lakehouse.yaml"
}

run "prod_lets_dev_read_bronze_and_nothing_else" {
  command = plan

  variables {
    environment = "prod"
  }

  assert {
    condition = flatten([
      for layer, made in merge(module.layer, { gold = module.gold, ops = module.ops, reporting = module.reporting }) :
      [for entry in made.dataset.access : "${entry.role} ${layer}" if can(regex("@test-dev", entry.user_by_email))]
    ]) == ["READER bronze"]
    error_message = "Dev must read prod's bronze, and write nothing."
  }

  assert {
    condition = (
      contains([for entry in module.gold.dataset.access : entry.group_by_email], "finance@example.com") &&
      contains([for entry in module.reporting.dataset.access : entry.user_by_email], "planner@example.com") &&
      !contains([for entry in module.gold.dataset.access : entry.user_by_email], "planner@example.com") &&
      contains(google_data_catalog_policy_tag_iam_binding.readers["restricted"].members, "group:privacy@example.com")
    )
    error_message = "Members must get what they are listed for."
  }
}

run "dev_makes_no_bronze_when_it_reads_prod_s" {
  command = plan

  variables {
    environment = "dev"
  }

  assert {
    condition     = !contains(keys(module.layer), "bronze") && length(google_pubsub_topic.source) + length(google_storage_bucket.files) == 0
    error_message = "An environment without a bronze of its own must take no deliveries."
  }
}

run "a_long_account_name_is_refused" {
  command = plan

  variables {
    environment = "user_acceptance"
  }

  expect_failures = [google_service_account.role]
}

run "a_shorter_name_can_be_set" {
  command = plan

  variables {
    environment = "performance_testing"
  }

  assert {
    condition     = google_service_account.role["pipeline"].account_id == "perf-pipeline"
    error_message = "service_accounts must replace the default name."
  }
}

run "roles_cannot_share_an_account" {
  command = plan

  variables {
    environment = "shared_account"
  }

  expect_failures = [google_service_account.role]
}

run "a_protected_environment_cannot_share_its_project" {
  command = plan

  variables {
    environment = "shared_project"
  }

  expect_failures = [terraform_data.protected]
}

run "an_unknown_environment_is_refused" {
  command = plan

  variables {
    environment = "staging"
  }

  expect_failures = [var.environment]
}
