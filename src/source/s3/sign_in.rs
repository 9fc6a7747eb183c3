//! Which credentials, region and endpoint to use: the variables' before a profile's, as in the AWS CLI.

use std::sync::Arc;

use object_store::{
    StaticCredentialProvider,
    aws::{AmazonS3Builder, AmazonS3ConfigKey as Key, AwsCredential},
};

use super::{
    credential_process,
    shared_files::{AwsProfile, Section},
};
use crate::source::{
    bucket::{Connection, Failure, Store, is_on_loopback, retries, variable},
    deadline::Deadline,
};

/// How a profile signs in.
enum Method<'a> {
    Keys(AwsCredential),
    Process(&'a str),
    WebIdentity { role: &'a str, token_file: &'a str },
}

fn keys_in(section: &Section, profile: &str) -> Result<Option<Method<'static>>, String> {
    match (section.get("aws_access_key_id").cloned(), section.get("aws_secret_access_key").cloned()) {
        (Some(key_id), Some(secret_key)) => {
            let token = section.get("aws_session_token").or(section.get("aws_security_token")).cloned();
            Ok(Some(Method::Keys(AwsCredential { key_id, secret_key, token })))
        }
        (None, None) => Ok(None),
        _ => Err(format!("the AWS profile {profile:?} needs both aws_access_key_id and aws_secret_access_key")),
    }
}

/// None for a profile that says nothing about credentials.
fn method_of(profile: &AwsProfile) -> Result<Option<Method<'_>>, String> {
    let name = &profile.name;
    if let (Some(role), Some(token_file)) = (profile.get("role_arn"), profile.get("web_identity_token_file")) {
        return Ok(Some(Method::WebIdentity { role, token_file }));
    }
    // Keys beside one of these are not the identity that the profile stands for.
    let unsupported = ["role_arn", "sso_session", "sso_start_url", "login_session", "web_identity_token_file"];
    if let Some(key) = unsupported.iter().find(|key| profile.get(key).is_some()) {
        return Err(format!(
            "the AWS profile {name:?} signs in through {key}, which is not supported; use another profile with \
             `credential_process = aws configure export-credentials --profile {name}`"
        ));
    }
    match keys_in(&profile.in_credentials, name)?.or(profile.get("credential_process").map(Method::Process)) {
        None => keys_in(&profile.in_config, name),
        method => Ok(method),
    }
}

fn has(builder: &AmazonS3Builder, key: Key) -> bool {
    builder.get_config_value(&key).is_some_and(|value| !value.is_empty())
}

/// Whether the variables say who signs, in a way that comes before any profile.
fn is_signed_in(builder: &AmazonS3Builder) -> bool {
    let is_anonymous = builder
        .get_config_value(&Key::SkipSignature)
        .is_some_and(|value| ["1", "true", "on", "yes", "y"].contains(&value.to_lowercase().as_str()));
    is_anonymous
        || has(builder, Key::AccessKeyId)
        || has(builder, Key::SecretAccessKey)
        || (has(builder, Key::WebIdentityTokenFile) && has(builder, Key::RoleArn))
}

fn chosen_profile(builder: &AmazonS3Builder) -> Result<Option<AwsProfile>, String> {
    let roles = [Key::ContainerCredentialsRelativeUri, Key::ContainerCredentialsFullUri, Key::MetadataEndpoint];
    match variable("AWS_PROFILE").or_else(|| variable("AWS_DEFAULT_PROFILE")) {
        // It could only add a region or an endpoint, so the variables work without it.
        Some(name) if is_signed_in(builder) => Ok(AwsProfile::read(&name).ok()),
        Some(name) => AwsProfile::read(&name).map(Some),
        // Files that nobody named must not redirect a service that is set up through its variables.
        None if is_signed_in(builder) || roles.into_iter().any(|key| has(builder, key)) => Ok(None),
        None => Ok(AwsProfile::read("default").ok().filter(|profile| matches!(method_of(profile), Ok(Some(_))))),
    }
}

/// A client's settings, from the environment and the profile that it chooses.
async fn builder(deadline: &Deadline) -> Result<AmazonS3Builder, String> {
    let mut builder = AmazonS3Builder::from_env();
    let Some(profile) = chosen_profile(&builder)? else { return Ok(builder) };
    for (key, value) in [(Key::Region, profile.get("region")), (Key::Endpoint, profile.endpoint())] {
        if let Some(value) = value.filter(|_| !has(&builder, key)) {
            builder = builder.with_config(key, value);
        }
    }
    if is_signed_in(&builder) {
        return Ok(builder);
    }
    let keys = match method_of(&profile)? {
        None => return Ok(builder),
        Some(Method::Keys(keys)) => keys,
        Some(Method::Process(command)) => credential_process::keys(command, deadline)
            .await
            .map_err(|cause| format!("the credential_process of the AWS profile {:?} {cause}", profile.name))?,
        Some(Method::WebIdentity { role, token_file }) => {
            if let Some(session) = profile.get("role_session_name") {
                builder = builder.with_config(Key::RoleSessionName, session);
            }
            return Ok(builder.with_config(Key::RoleArn, role).with_config(Key::WebIdentityTokenFile, token_file));
        }
    };
    Ok(builder.with_credentials(Arc::new(StaticCredentialProvider::new(keys))))
}

pub async fn connect(Connection { url, transport }: Connection) -> Result<Box<dyn Store>, Failure> {
    let mut builder = builder(&transport.deadline).await?;
    let endpoint = [Key::S3Endpoint, Key::Endpoint].iter().find_map(|key| builder.get_config_value(key));
    if endpoint.is_some_and(|endpoint| is_on_loopback(&endpoint)) {
        builder = builder.with_allow_http(true);
    }
    let builder = builder.with_bucket_name(url.trim_start_matches("s3://"));
    Ok(Box::new(builder.with_retry(retries()).with_http_connector(transport).build()?))
}
